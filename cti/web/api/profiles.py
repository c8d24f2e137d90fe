"""A codelet's profiles."""

from ninja import Router

router = Router()
