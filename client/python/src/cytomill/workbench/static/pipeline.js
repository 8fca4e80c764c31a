// A pipeline as the page edits it. Arguments stay text, which only the server parses.

const same = (a, b) => a.toLowerCase() === b.toLowerCase();

let stepsMade = 0;

export class Pipeline {
  // `recipe` is as Describe gives it, and `specs` has the catalogue's steps by name.
  constructor(specs, recipe) {
    this.specs = specs;
    this.help = recipe.help;
    this.parameters = recipe.parameters.map(({ name, help, default_value: value }) => ({
      name,
      help,
      value,
    }));
    this.steps = recipe.step_list.steps.map((step) =>
      this.make(step.name, { ...step.arguments }, step.result_name),
    );
    // A position would come to mean another step once they are reordered.
    const written = JSON.stringify([
      this.steps.map((step) => step.args),
      recipe.step_list.outputs,
    ]).toLowerCase();
    const outputs = recipe.step_list.outputs.map((name) => this.find(name));
    this.steps.forEach((step, i) => {
      if (!new RegExp(`\\bstep${i + 1}\\b`).test(written)) return;
      this.ensureName(step);
      this.replaceName(`step${i + 1}`, step.as);
    });
    for (const step of this.steps) step.isOutput = outputs.includes(step);
  }

  make(name, args, as) {
    stepsMade += 1;
    return { id: `s${stepsMade}`, spec: this.specs.get(name), args, as, isOutput: false };
  }

  nameOf(step) {
    return step.as || `step${this.steps.indexOf(step) + 1}`;
  }

  find(name) {
    const found = this.steps.find((step, i) => same(step.as, name) || same(`step${i + 1}`, name));
    return found || (same(name, "result") ? this.steps[this.steps.length - 1] : undefined);
  }

  // The spec of the first argument that is just this parameter, if there is one.
  useOf(parameter) {
    const takesIt = (step, spec) => same(step.args[spec.name] || "", `$${parameter.name}`);
    const uses = (step) => step.spec.parameters.filter((spec) => takesIt(step, spec));
    return this.steps.flatMap(uses)[0];
  }

  // The name of what a step reads.
  sourceOf(step) {
    const before = this.steps[this.steps.indexOf(step) - 1];
    return step.args.from || (before ? this.nameOf(before) : "input");
  }

  outputs() {
    const marked = this.steps.filter((step) => step.isOutput);
    return marked.length > 0 ? marked : this.steps.slice(-1);
  }

  ensureName(step) {
    for (let n = 1; !step.as; n += 1) {
      const name = step.spec.name + (n > 1 ? n : "");
      if (!this.find(name)) step.as = name;
    }
    return step.as;
  }

  rename(step, name) {
    if (step.as && name) this.replaceName(step.as, name);
    step.as = name;
  }

  // Wherever it is read, or one of its values is.
  replaceName(old, name) {
    const valueOf = new RegExp(`(?<![\\w$])${old.replace(/\W/g, "\\$&")}(?=\\.[a-z])`, "gi");
    for (const step of this.steps) {
      for (const [key, text] of Object.entries(step.args)) {
        const isResult =
          key === "from" ||
          step.spec.parameters.some((each) => each.name === key && each.kind === "result");
        step.args[key] = isResult && same(text, old) ? name : text.replace(valueOf, () => name);
      }
    }
  }

  insert(name, after) {
    const step = this.make(name, {}, "");
    for (const parameter of step.spec.parameters.filter((each) => each.required)) {
      step.args[parameter.name] =
        { result: "input", matrix: "[1 2 1]" }[parameter.kind] || String(parameter.min || 0);
    }
    this.steps.splice(after ? this.steps.indexOf(after) + 1 : this.steps.length, 0, step);
    return step;
  }

  move(step, by) {
    const at = this.steps.indexOf(step);
    this.steps.splice(at + by, 0, ...this.steps.splice(at, 1));
  }

  // What read it then reads what it read.
  remove(step) {
    const source = this.find(this.sourceOf(step));
    const next = this.steps[this.steps.indexOf(step) + 1];
    const heirTakesName = step.as && source && source !== step && !source.as && !step.args.from;
    if (next && !next.args.from && step.args.from) next.args.from = step.args.from;
    if (heirTakesName) Object.assign(source, { as: step.as, isOutput: step.isOutput });
    else if (step.as) this.replaceName(step.as, this.sourceOf(step));
    this.steps.splice(this.steps.indexOf(step), 1);
  }

  // Sets the last cutout's point, through the parameters that it uses. False if there is none.
  aim(x, y) {
    const step = this.steps.filter((each) => each.spec.name === "cutout").pop();
    for (const [key, value] of step ? Object.entries({ x, y }) : []) {
      const parameter = this.parameters.find((each) => same(`$${each.name}`, step.args[key] || ""));
      if (parameter) parameter.value = String(value);
      else step.args[key] = String(value);
    }
    return step !== undefined;
  }

  point() {
    const step = this.steps.filter((each) => each.spec.name === "cutout").pop();
    const read = (text = "") => {
      const parameter = this.parameters.find((each) => same(`$${each.name}`, text));
      return Number(parameter ? parameter.value : text);
    };
    return step ? { x: read(step.args.x), y: read(step.args.y) } : null;
  }

  argumentsOf(step) {
    const order = ["from", ...step.spec.parameters.map((each) => each.name)];
    return order.filter((key) => step.args[key]).map((key) => `${key}=${step.args[key]}`);
  }

  // A line for each parameter, and then for each step.
  text() {
    const parameters = this.parameters.map(
      ({ name, value, help }) =>
        `param ${name}${value ? "=" + value : ""}${help ? "  # " + help : ""}`,
    );
    const steps = this.steps.map((step) =>
      [step.spec.name, ...this.argumentsOf(step), ...(step.as ? ["as", step.as] : [])].join(" "),
    );
    const marked = this.steps.filter((step) => step.isOutput).map((step) => this.nameOf(step));
    const outputs = this.steps.length === 0 ? ["input"] : marked;
    return (
      [
        ...parameters,
        ...steps,
        ...(outputs.length > 0 ? [`output ${outputs.join(", ")}`] : []),
      ].join("\n") + "\n"
    );
  }

  // The step or parameter that one of the server's messages is about, and the rest of the message.
  blame(message) {
    const ofStep = /^step (\d+)[^:]*: (.*)/s.exec(message);
    const ofLine = /^line (\d+): (.*)/s.exec(message);
    const ofParameter = /^parameter (\w+): (.*)/s.exec(message);
    let culprit;
    if (ofStep) culprit = this.steps[ofStep[1] - 1];
    if (ofLine) culprit = [...this.parameters, ...this.steps][ofLine[1] - 1];
    if (ofParameter) culprit = this.parameters.find((each) => same(each.name, ofParameter[1]));
    return { culprit, text: culprit ? (ofStep || ofLine || ofParameter)[2] : message };
  }
}
