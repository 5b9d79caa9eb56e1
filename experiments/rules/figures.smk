from experiments.gallery import gallery

FIGURES = gallery(PLAN)
SEALS += expand("seals/figure-{figure}.json", figure=FIGURES)


rule figure:
    input:
        unpack(lambda wildcards: FIGURES[wildcards.figure].inputs),
    output:
        **sealed(
            "figure-{figure}",
            out=[
                "figures/{figure}.pdf",
                report(
                    "figures/{figure}.png",
                    caption="caption.rst",
                    category="Figures",
                    labels={"figure": "{figure}"},
                ),
                "figures/{figure}.csv",
            ],
        ),
    log:
        "logs/figure-{figure}.log",
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        **stage(
            lambda figure: f"figures.{FIGURES[figure].stage}",
            lambda figure: FIGURES[figure].options,
        ),
        caption=lambda wildcards: FIGURES[wildcards.figure].caption,
    shell:
        RUN
