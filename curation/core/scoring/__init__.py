"""The scores of a group caption: entailment (TER), specificity and abstractness."""
