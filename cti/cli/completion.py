"""What a shell offers for a codelet or a device. It never shows an error, and makes nothing."""

from cti import home
from cti.errors import CtiError


def codelets(incomplete: str) -> list[str]:
    """Where none fits, the shell offers folders."""
    from cti.workflows.opening import database

    if not home.chosen().is_dir():
        return []
    try:
        with database("list the codelets"):
            from cti.repository import models, naming

            installed = models.Installation.objects.first()
            names = naming.addresses(installed.owner).values() if installed else ()
    except CtiError:
        return []
    return sorted(name for name in names if name.startswith(incomplete))


def devices(incomplete: str) -> list[str]:
    from cti.workflows import diagnosis

    try:
        found, _ = diagnosis.devices(refresh=False)
    except CtiError:
        return []
    return [device.id for device in found if device.id.startswith(incomplete)]
