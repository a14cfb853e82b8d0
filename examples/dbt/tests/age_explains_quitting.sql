-- A dbt test fails if it returns a row: here, if quitting still goes with death at equal age.
SELECT CONFIRM(qsmk, death, adjust := [age])
FROM {{ ref('people') }}
HAVING rr_adj_lower > 1
