# The top 100 pairs by rr_lower with arules. Answers once for each line on standard input.
suppressMessages({library(arules); library(nanoparquet)})
arguments <- commandArgs(trailingOnly = TRUE)
path <- arguments[1]; y_column <- arguments[2]; group <- arguments[3]
min_count <- as.numeric(arguments[4])
z <- qnorm(0.975)

codes <- function(values) match(values, unique(values))

lower_limits <- function(log) {
  unit <- codes(log$unit); item <- codes(log$event); x_count <- max(item)
  if (y_column != "event") { item <- c(item, x_count + codes(log[[y_column]])); unit <- c(unit, unit) }
  baskets <- as(Matrix::sparseMatrix(i = item, j = unit), "transactions")
  n <- length(baskets)
  sets <- suppressWarnings(apriori(baskets, control = list(verbose = FALSE), parameter = list(
    support = (min_count - 0.5) / n, minlen = 2, maxlen = 2, maxtime = 0, target = "frequent itemsets")))
  pairs <- matrix(sets@items@data@i + 1, nrow = 2)
  x <- pairs[1, ]; y <- pairs[2, ]; n11 <- quality(sets)$count
  if (y_column == "event") { x <- c(x, y); y <- c(y, pairs[1, ]); n11 <- c(n11, n11) }
  else { kept <- x <= x_count & y > x_count; x <- x[kept]; y <- y[kept]; n11 <- n11[kept] }
  margins <- as.numeric(itemFrequency(baskets, "absolute"))
  x1 <- margins[x]; n01 <- margins[y] - n11; x0 <- n - x1
  p <- n11 / x1; q <- n01 / x0
  low <- (n11 + z^2 / 2 - z * sqrt(n11 * (1 - p) + z^2 / 4)) / (x1 + z^2)
  high <- (n01 + z^2 / 2 + z * sqrt(n01 * (1 - q) + z^2 / 4)) / (x0 + z^2)
  a <- low * (2 * p - low)
  a / (p * q + sqrt(a * (high - q)^2 + (q * (p - low))^2))
}

input <- file("stdin", open = "r")
cat("ready\n"); flush(stdout())
while (length(readLines(input, n = 1))) {
  log <- read_parquet(path, col_select = setdiff(c("unit", "event", y_column, group), ""))
  limits <- if (group == "") lower_limits(log) else unlist(lapply(split(log, log[[group]]), lower_limits))
  cat(sprintf("%.17g", head(sort(limits, decreasing = TRUE), 100)), "\n"); flush(stdout())
}
