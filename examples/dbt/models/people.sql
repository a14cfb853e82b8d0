{{ config(materialized='table') }}

SELECT * FROM '../data/nhefs.csv'
