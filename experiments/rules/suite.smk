if CONFIG.suite:
    SEALS += expand("seals/compete-{family}.json", family=PLAN.cases)
    SEALS += ["seals/ranking.json"]

    rule compete:
        output:
            **sealed("compete-{family}", scores="scores/suite/{family}.csv"),
        log:
            "logs/compete-{family}.log",
        priority: 1
        resources:
            mem_mb=3000,
            runtime=90,
        params:
            **stage(
                "stages.suite:compete", lambda family: {"cases": PLAN.cases[family]}
            ),
        shell:
            RUN

    rule ranking:
        input:
            scores=expand("scores/suite/{family}.csv", family=PLAN.cases),
        output:
            **sealed(
                "ranking",
                ranking=shown("tables/ranking.csv", "Ranking on suite 2"),
                families=shown("tables/ranking-families.csv", "Scores by family"),
                pairs=shown(
                    "tables/ranking-pairs.csv", "Paired differences of scores"
                ),
            ),
        log:
            "logs/ranking.log",
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            **stage("stages.suite:rank"),
        shell:
            RUN
