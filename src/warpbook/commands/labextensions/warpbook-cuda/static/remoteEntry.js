// Colours .cu and .cuh files as C++. JupyterLab has no setting for that, so this is an extension.
//
// It needs no build: JupyterLab calls `init` with the packages that it shares, and then `get`.
(window._JUPYTERLAB ??= {})["warpbook-cuda"] = {
  init(shared) {
    this.shared = shared;
  },

  async get() {
    const [codemirror] = Object.values(this.shared["@jupyterlab/codemirror"]);
    const { IEditorLanguageRegistry } = (await codemirror.get())();
    const plugin = {
      id: "warpbook-cuda:colouring",
      autoStart: true,
      requires: [IEditorLanguageRegistry],
      activate: (app, languages) => languages.findByName("C++").extensions.push("cu", "cuh"),
    };
    return () => ({ __esModule: true, default: plugin });
  },
};
