"""The site: pages, the API, the portal, the admin and the site's subcommands."""

import os

# Before NumPy loads. The matrices are small, and idle BLAS threads spin on the workers' cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
