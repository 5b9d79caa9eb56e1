if CONFIG.influence:
    SEALS += ["seals/influence.json"]

    rule influence:
        input:
            sources=PLAN.weights(*CONFIG.influence.agents),
        output:
            **sealed(
                "influence",
                accuracy=shown("tables/influence.csv", "Task prediction"),
                graphs=shown("tables/influence-recovery.csv", "Discovered graphs"),
                contrasts=shown("tables/influence-directions.csv", "Checked why-nots"),
            ),
        log:
            "logs/influence.log",
        resources:
            mem_mb=2000,
            runtime=30,
        params:
            **stage(
                "stages.influence:tabulate",
                lambda: {
                    **CONFIG.influence.model_dump(exclude={"episodes"}),
                    "seeds": CONFIG.seeds(CONFIG.influence.episodes),
                },
            ),
            weights=lambda wildcards: to_json(PLAN.released(CONFIG.influence.agents)),
        shell:
            RUN
