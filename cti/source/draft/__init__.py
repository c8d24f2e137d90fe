"""A codelet from a bare source file, so that nobody has to write TOML for a first try."""

from cti.source.draft.drafting import draft
from cti.source.draft.options import LANGUAGES, Draft, DraftOptions
from cti.source.draft.tiles import Tiling, tiling

__all__ = ["LANGUAGES", "Draft", "DraftOptions", "Tiling", "draft", "tiling"]
