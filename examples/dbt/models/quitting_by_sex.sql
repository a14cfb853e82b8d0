-- A view holds plain SQL. Any client can read it, and it follows changes to `people`.
{{ config(materialized='view') }}

SELECT sex, CONFIRM(qsmk, death, adjust := [age])
FROM {{ ref('people') }}
GROUP BY sex
