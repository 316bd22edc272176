"""The reviews that one import opened, which a maintainer decides together."""
