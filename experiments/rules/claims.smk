if CONFIG.claims:
    CLAIMED = [
        agent
        for group in CONFIG.claims.groups
        for agent in CONFIG.leaderboard[group].agents
    ]
    SEALS += expand("seals/measure-{agent}.json", agent=CLAIMED)
    SEALS += ["seals/claims.json"]

    rule measure:
        input:
            sources=lambda wildcards: PLAN.sources(
                wildcards.agent, PLAN.rival(wildcards.agent)
            ),
            scores="scores/agents/{agent}.csv",
            explanations="scores/agents/{agent}.thesis.jsonl",
            poor_explanations=lambda wildcards: (
                f"scores/agents/{PLAN.rival(wildcards.agent)}.thesis.jsonl"
            ),
        output:
            **sealed("measure-{agent}", measures="scores/claims/{agent}.csv"),
        log:
            "logs/measure-{agent}.log",
        resources:
            mem_mb=2000,
            runtime=30,
        params:
            **stage(
                "stages.thesis.claims:measure_agent",
                lambda agent: {
                    "agent": agent,
                    "poor": PLAN.rival(agent),
                    "pools": PLAN.pools,
                    "penalties": CONFIG.claims.penalties,
                    "plausible": CONFIG.plausible,
                },
            ),
        shell:
            RUN

    rule claims:
        input:
            solvers="scores/solvers.csv",
            measures=expand("scores/claims/{agent}.csv", agent=CLAIMED),
        output:
            **sealed("claims", table=shown("tables/claims.csv", "The thesis's claims")),
        log:
            "logs/claims.log",
        resources:
            mem_mb=1000,
            runtime=5,
        params:
            **stage(
                "stages.thesis.verdicts:judge", lambda: {"rules": CONFIG.claims.rules}
            ),
        shell:
            RUN
