-- Smokers who quit died more often. Which of the other things known about them could explain that?
-- The candidates that may explain it come first.
SELECT CONFOUNDERS(qsmk, death, COLUMNS(* EXCLUDE (seqn, qsmk, death)))
FROM 'examples/data/nhefs.csv';
