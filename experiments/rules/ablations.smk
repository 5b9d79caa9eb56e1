def ablation_options(ablation):
    declared = CONFIG.ablation(ablation)
    base, variants = CONFIG.variants(ablation)
    return {
        "name": ablation,
        "pools": PLAN.pools,
        "seeds": CONFIG.seeds(declared.episodes),
        "base": base,
        "variants": variants,
        "measures": declared.measures,
        "timed": declared.timed,
        "plausible": CONFIG.plausible,
    }


if CONFIG.ablations:
    SEALS += expand("seals/ablate-{ablation}.json", ablation=CONFIG.ablations)
    SEALS += ["seals/ablations.json"]

    rule ablate:
        input:
            sources=lambda wildcards: PLAN.sources(*PLAN.ablated(wildcards.ablation)),
        output:
            **sealed("ablate-{ablation}", scores="scores/ablations/{ablation}.csv"),
        log:
            "logs/ablate-{ablation}.log",
        resources:
            mem_mb=3000,
            runtime=90,
        params:
            **stage("stages.ablate:ablate", ablation_options),
        shell:
            RUN

    rule ablations:
        input:
            scores=expand("scores/ablations/{ablation}.csv", ablation=CONFIG.ablations),
        output:
            **sealed("ablations", table=shown("tables/ablations.csv", "Ablations")),
        log:
            "logs/ablations.log",
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            **stage("stages.summaries:ablations"),
        shell:
            RUN
