def brief(case):
    """The reply has at most 120 words."""
    words = len(case.answer.split())
    return words <= 120, f"{words} words"


def greets_by_name(case):
    """The reply greets the customer by name."""
    return case.columns["Customer name"] in case.answer
