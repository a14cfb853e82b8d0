-- Smokers who quit died more often. Which of the other things known about them could explain that?
SELECT CONFOUNDERS(qsmk, death, COLUMNS(* EXCLUDE (seqn, qsmk, death)))
FROM 'examples/data/nhefs.csv'
ORDER BY explained DESC;
