calls = []
def steps(problem):
    import weights
    calls.append(weights.SIGN)
    if len(calls) == 2:
        raise KeyboardInterrupt
    return weights.SIGN * problem.episode.rewards
