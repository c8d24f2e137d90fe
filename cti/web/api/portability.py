"""A codelet's portability."""

from ninja import Router

router = Router()
