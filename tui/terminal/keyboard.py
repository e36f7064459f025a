"""Keys that arrive together, as they do over a slow link, are still taken one at a time.

Textual sends every key to the widget that has the focus when it arrives, and acts on it later.
So in a quickly typed `/foo`, the letters would run commands before the search field opened.
"""

import asyncio
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.widget import Widget
from textual.widgets import Input

_PATIENCE_S = 0.5


async def run_binding(app: App[Any], key: events.Key) -> bool:
    """Returns whether the key had one."""
    active = app.screen.active_bindings.get(key.key)
    if active is None or not active.enabled or active.binding.priority:
        return False
    node, is_paging = active.node, active.binding.action in ("page_up", "page_down")
    if is_paging and isinstance(node, Widget) and not node.scrollable_content_region:
        return True  # Textual's lists raise if they have no room for a page
    return await app.run_action(active.binding.action, node)


async def wait_for_fields(app: App[Any]) -> None:
    """Until a field or a dialog has dealt with what it was sent, and any that this opened."""
    waited_for = None
    while waited_for != (app.screen, app.focused):
        screen, focused = waited_for = app.screen, app.focused
        if not isinstance(focused, Input) and not screen.is_modal:
            return
        for node in focused.ancestors_with_self[:-1] if focused else [screen]:
            reached = asyncio.Event()
            if node.call_later(reached.set):
                with suppress(TimeoutError):  # it closed meanwhile
                    await asyncio.wait_for(reached.wait(), _PATIENCE_S)
