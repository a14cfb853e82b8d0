name: smoking_study
profile: smoking_study

flags:
  send_anonymous_usage_stats: false
