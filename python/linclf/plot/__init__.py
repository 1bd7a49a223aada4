"""Pictures of fitted models. Needs matplotlib: ``pip install "linclf[plot]"``."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        'linclf.plot needs matplotlib. Install the plot extra: pip install "linclf[plot]"'
    ) from error

from linclf.plot._boundary import decision_boundary
from linclf.plot._coefficients import coefficients
from linclf.plot._losses import losses
from linclf.plot._scores import cv_scores

__all__ = ["coefficients", "cv_scores", "decision_boundary", "losses"]
