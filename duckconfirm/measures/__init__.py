"""The measure catalogue: one record for each measure, over counts alone.

The measures come from two sources:

- Salvatore Greco, Roman Słowiński, Izabela Szczęch, "Four perspectives of confirmation",
  Research Report RA-01/2014, Institute of Computing Science, Poznań University of Technology.
- Jan Hajek, "Causal INSIGHTS INSIDE for data mining to fight data tsunami and confounding or
  Causation and confounding as indicated by probabilistic Implication*Surprise in relative risk
  RR, likelihood ratio LR, I.J.Good, Kemeny vs Popper, Google, for data mining in epidemiology,
  evidence-based medicine, economy, investments", version 1.59, 27 May 2004, www.matheory.info
  or www.matheory.com. Copyright (C) 2002 - 2004, Jan Hajek, Netherlands.
"""
