smoking_study:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: study.duckdb
      threads: 2
      plugins:
        - module: duckconfirm.dbt
