FORMATS = {}


def export(*a): ...
