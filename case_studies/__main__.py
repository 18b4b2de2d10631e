from case_studies import compas, compas_impact, cost_and_need, lsac, rand

for study in (lsac, compas, compas_impact, rand, cost_and_need):
    print(study.write())
