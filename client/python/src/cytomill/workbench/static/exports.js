// The pipeline in the forms that other tools take.

const forShell = (text) => (/^[\w./:,=-]+$/.test(text) ? text : `'${text.replace(/'/g, "'\\''")}'`);

// JSON's strings are Python's too.
const forPython = JSON.stringify;

// `image` has the file's `name`, and the `page`, `level` and `region` that are open, if any.
export function exported(form, text, address, image) {
  const settings = ["page", "level", "region"]
    .filter((key) => image[key])
    .map((key) => [key, image[key]]);
  if (form === "command") {
    const file = image.name.startsWith("-") ? `./${image.name}` : image.name;
    const flags = settings.map(([key, value]) => ` --${key} ${value}`).join("");
    const start = `cytomill run ${forShell(file)} --server ${forShell(address)}${flags}`;
    return `${start} --out results --pipeline ${forShell("\n" + text)}\n`;
  }
  if (form === "python") {
    const keywords = settings
      .map(([key, value]) => `, ${key}=${key === "region" ? `(${value.join(", ")})` : value}`)
      .join("");
    return [
      "import cytomill",
      "",
      `PIPELINE = """\n${text.replace(/[\\"]/g, "\\$&")}"""`,
      "",
      `with cytomill.Client(${forPython(address)}) as client:`,
      `    result = client.run(${forPython(image.name)}, pipeline=PIPELINE${keywords})`,
      "",
    ].join("\n");
  }
  return text;
}
