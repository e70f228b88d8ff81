"""Registers the plug-in each time that pytest starts. Until then, pytest is only half imported."""

from contextlib import suppress
from functools import wraps


def patch(config_module):
    get_config = config_module.get_config

    @wraps(get_config)
    def get_config_with_plugin(*args, **kwargs):
        config = get_config(*args, **kwargs)
        with suppress(Exception):
            from .pytest_plugin import register

            register(config)
        return config

    config_module.get_config = get_config_with_plugin
