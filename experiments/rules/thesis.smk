def showcase_options(agent, settings):
    return {
        "agent": agent,
        "pools": PLAN.pools,
        "first_seed": CONFIG.first_seed,
        "search": CONFIG.showcase.search,
        "settings": settings,
    }


if CONFIG.solvers:
    SEALS += ["seals/solvers.json"]

    rule solvers:
        output:
            **sealed("solvers", table="scores/solvers.csv"),
        log:
            "logs/solvers.log",
        resources:
            mem_mb=1000,
            runtime=30,
        params:
            **stage(
                "stages.thesis.solvers:compare",
                lambda: {
                    "seeds": CONFIG.seeds(CONFIG.solvers.signals),
                    "max_frames": CONFIG.solvers.max_frames,
                    "budget": CONFIG.solvers.budget,
                },
            ),
        shell:
            RUN


if CONFIG.showcase:
    GOOD, POOR = CONFIG.showcase.good, CONFIG.showcase.poor
    SHOWN = {
        "good": (GOOD, CONFIG.preset("thesis")),
        "poor": (
            POOR,
            CONFIG.preset("thesis", {"frame_penalty": CONFIG.showcase.poor_penalty}),
        ),
        "faithful": (GOOD, CONFIG.preset("faithful")),
    }
    SEALS += expand(
        "seals/{job}-{showcase}.json", job=["explain", "page"], showcase=SHOWN
    )
    SEALS += ["seals/frames.json"]

    rule explain:
        input:
            sources=lambda wildcards: PLAN.sources(SHOWN[wildcards.showcase][0]),
        output:
            **sealed(
                "explain-{showcase}",
                explanation="explanations/{showcase}.json",
                pictures="explanations/{showcase}.pictures.npz",
            ),
        log:
            "logs/explain-{showcase}.log",
        resources:
            mem_mb=2000,
            runtime=20,
        params:
            **stage(
                "stages.thesis.showcase:explain_first",
                lambda showcase: showcase_options(*SHOWN[showcase]),
            ),
        shell:
            RUN

    rule page:
        input:
            explanation=[
                "explanations/{showcase}.json",
                "explanations/{showcase}.pictures.npz",
            ],
        output:
            **sealed(
                "page-{showcase}",
                text="explanations/{showcase}.txt",
                page="explanations/{showcase}.html",
            ),
        log:
            "logs/page-{showcase}.log",
        resources:
            mem_mb=1000,
            runtime=5,
        params:
            **stage("figures.episodes:page", lambda showcase: {}),
        shell:
            RUN

    rule frames:
        input:
            sources=PLAN.sources(GOOD),
        output:
            **sealed(
                "frames",
                by_penalty="scores/by-penalty.csv",
                by_processing="scores/by-processing.csv",
                shap="scores/shap.json",
                constants=shown("tables/constants.csv", "The constants of Table 4.1"),
            ),
        log:
            "logs/frames.log",
        resources:
            mem_mb=2000,
            runtime=20,
        params:
            **stage(
                "stages.thesis.showcase:study_frames",
                lambda: {
                    **showcase_options(*SHOWN["good"]),
                    "penalties": CONFIG.showcase.penalties,
                    "shap_episodes": CONFIG.showcase.shap_episodes,
                },
            ),
        shell:
            RUN
