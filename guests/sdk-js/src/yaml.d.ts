/** The build gives a YAML file as its text. */
declare module "*.yaml" {
  const text: string;
  export default text;
}
