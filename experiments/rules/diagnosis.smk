if CONFIG.diagnosis:
    SEALS += expand("seals/diagnose-{agent}.json", agent=CONFIG.diagnosis.agents)
    SEALS += ["seals/diagnoses.json"]

    rule diagnose:
        input:
            sources=lambda wildcards: PLAN.weights(wildcards.agent),
        output:
            **sealed(
                "diagnose-{agent}",
                rescues="scores/rescues/{agent}.csv",
                habits="scores/habits/{agent}.csv",
            ),
        log:
            "logs/diagnose-{agent}.log",
        resources:
            mem_mb=2000,
            runtime=60,
        params:
            **stage(
                "stages.diagnosis:diagnose",
                lambda agent: {
                    "agent": agent,
                    "first_seed": CONFIG.first_seed,
                    **CONFIG.diagnosis.model_dump(exclude={"agents"}),
                },
            ),
            weights=lambda wildcards: to_json(PLAN.released([wildcards.agent])),
        shell:
            RUN

    rule diagnoses:
        input:
            rescues=expand("scores/rescues/{agent}.csv", agent=CONFIG.diagnosis.agents),
            habits=expand("scores/habits/{agent}.csv", agent=CONFIG.diagnosis.agents),
        output:
            **sealed(
                "diagnoses",
                rescued=shown("tables/rescues.csv", "Rescues of failures"),
                standing=shown("tables/habits.csv", "Habits"),
            ),
        log:
            "logs/diagnoses.log",
        resources:
            mem_mb=1000,
            runtime=5,
        params:
            **stage("stages.diagnosis:tabulate"),
        shell:
            RUN
