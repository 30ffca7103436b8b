// Tell require.js where _ext/local_scripts.py put the widget scripts.
{
  const vendor = new URL("vendor/", document.currentScript.src).href;
  require.config({
    paths: {
      "@jupyter-widgets": `${vendor}html-manager/dist`,
      "@jupyter-widgets/html-manager/dist": `${vendor}html-manager/dist`,
      anywidget: `${vendor}anywidget/dist/index`,
    },
  });
}
