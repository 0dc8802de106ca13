"""Lowers quantifiers over continuous axes: at a few listed values, and as functions of all."""
