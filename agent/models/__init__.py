"""Chat models (hosted and local), and the strict reading of their replies."""
