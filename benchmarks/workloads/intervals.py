import numpy as np

from benchmarks.race import Race, workload


@workload("RMSE with intervals, 2,000 slices of 20", peer="SciPy's bootstrap, a slice", step=3, goal=30)
def sliced_intervals(scale):
    random, slices = np.random.default_rng(0), 2000 * scale
    truth, by = random.standard_normal(20 * slices), np.arange(slices).repeat(20)
    pred = truth + random.standard_normal(len(truth))

    # The two make their intervals by different methods, so it is the values that must agree.
    def ours():
        import jaeda

        result = jaeda.evaluate("regression", truth, pred, ["rmse"], by=by, ci=0.95)
        return [part["rmse"].value for part in result.slices.values()]

    def peer():
        from scipy.stats import bootstrap

        def rmse(errors, axis=-1):
            return np.sqrt(np.mean(errors**2, axis=axis))

        values = []
        for errors in (pred - truth).reshape(slices, 20):
            bootstrap([errors], rmse, n_resamples=1000, method="percentile", random_state=random)
            values.append(rmse(errors))
        return values

    return Race(ours, peer)
