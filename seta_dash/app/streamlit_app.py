"""The entry script. Keep it alone here: a pages/ folder beside it would let links skip sign-in."""

from seta_dash.widgets.shell import show_app

show_app()
