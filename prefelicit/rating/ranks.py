from prefelicit.prep.ranks import rank_in_groups

__all__ = ["rank_in_groups"]
