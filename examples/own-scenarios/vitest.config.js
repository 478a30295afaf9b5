export default {
  test: {
    globalSetup: ["./setup.js"],
    reporters: ["default", "func-conformance/reporter"],
  },
};
