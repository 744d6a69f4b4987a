# A hall whose crowd model, and one term of whose reward, are in the files beside this one.
world: {shape: rectangle, width: 14, depth: 8, plants: 3}
humans:
  count: 15
  model: keep_right.py:steer
  activities: {walk: 20, talk: 1}
task:
  terms:
    rushing: {function: rushing.py:rushing, weight: -0.5}
