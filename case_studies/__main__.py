from case_studies import compas, health, lsac, methods_paper

for study in (lsac, compas, health, methods_paper):
    print(study.write())
