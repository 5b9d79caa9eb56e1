SEALS += expand("seals/record-{agent}.json", agent=PLAN.agents)


rule train:
    output:
        **sealed("train-{run}", folder=directory("checkpoints/{run}")),
    log:
        "logs/train-{run}.log",
    # Training takes longest, and everything else waits for it.
    priority: 3
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        **stage("stages.train:train", lambda run: {"run": PLAN.training(run)}),
    shell:
        RUN


for name, plan in PLAN.runs.items():
    SEALS += [f"seals/train-{name}.json", f"seals/release-{name}.json"]

    rule:
        name:
            f"release_{name}"
        input:
            checkpoints=f"checkpoints/{name}",
        output:
            **sealed(
                f"release-{name}",
                agents=expand(
                    "agents/{agent}.{kind}",
                    agent=plan["release"],
                    kind=["npz", "json"],
                ),
            ),
        log:
            f"logs/release-{name}.log",
        resources:
            mem_mb=2000,
            runtime=60,
        params:
            **stage(
                "stages.release:pick_agents",
                lambda name=name, plan=plan: {"name": name, "run": plan},
            ),
        shell:
            RUN


rule record:
    input:
        sources=lambda wildcards: PLAN.weights(wildcards.agent),
    output:
        **sealed(
            "record-{agent}", pool="pools/{agent}.npz", fresh="pools/{agent}.fresh.npz"
        ),
    log:
        "logs/record-{agent}.log",
    # Short, and the long jobs wait for it.
    priority: 2
    resources:
        mem_mb=1000,
        runtime=20,
    params:
        **stage(
            "stages.record:record", lambda agent: {"agent": agent, "pools": PLAN.pools}
        ),
        weights=lambda wildcards: to_json(PLAN.released([wildcards.agent])),
    shell:
        RUN
