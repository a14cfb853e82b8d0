-- q_value needs Python, so this must be a table.
{{ config(materialized='table') }}

SELECT CONFIRM([qsmk, age, education, exercise], death, measures := ['q_value'])
FROM {{ ref('people') }}
