"""Images to learn from, and batches of them (chapter 7)."""

from minigrad.data.batching import batches
from minigrad.data.mnist import FASHION_CLASSES, fashion_mnist, read_mnist

__all__ = ["FASHION_CLASSES", "batches", "fashion_mnist", "read_mnist"]
