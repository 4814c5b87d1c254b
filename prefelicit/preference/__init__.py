"""Preferences learned from the features of the options."""

from prefelicit.preference.classifier import PreferenceClassifier

__all__ = ["PreferenceClassifier"]
