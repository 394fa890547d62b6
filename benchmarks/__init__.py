import os

# It holds NumPy's BLAS to an older CPU's code, peers included. NumPy reads it on import.
os.environ.pop("OPENBLAS_CORETYPE", None)
