"""Does a score predict what it should, or something it must not?

The names in `__init__.pyi`, with those in `validity.datasets` and `validity.testing`, are the
public interface. Each is imported when it is first used, so that a command starts quickly.
"""

from lazy_loader import attach_stub as _attach_stub

__getattr__, __dir__, __all__ = _attach_stub(__name__, __file__)
