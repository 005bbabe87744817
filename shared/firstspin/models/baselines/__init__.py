"""The models that the hybrid is measured against."""
