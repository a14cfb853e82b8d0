-- Did smokers who quit die more often in the following years? (NHEFS, 1,629 smokers)
--
-- They did: rr is 1.33. But those who quit were older. Among people of the same age and sex
-- the difference is gone: the interval of rr_adj includes 1, and rr_safe is 1 (it could be chance).
SELECT CONFIRM(qsmk = 1, death = 1, adjust := [age, sex])
FROM 'examples/data/nhefs.csv';
