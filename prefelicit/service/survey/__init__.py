"""The questionnaire that `prefelicit survey` serves: a study, or the onboarding of one person."""
