"""Boxes in which to choose a layer."""

from magicgui.widgets import ComboBox


def relist(box: ComboBox) -> None:
    """List the choices anew, without a signal. One that has gone gives way to None, if offered."""
    # magicgui matches choices by name, so it would jump away from a renamed layer.
    chosen = box.value
    with box.changed.blocked():
        box.reset_choices()
        if chosen in box.choices:
            box.value = chosen
        elif None in box.choices:
            box.value = None
