const place = document.getElementById("swagger-ui");

SwaggerUIBundle({
  domNode: place,
  url: place.dataset.schema,
  // The default validator is a service on the internet.
  validatorUrl: null,
  deepLinking: true,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  tagsSorter: "alpha",
  syntaxHighlight: false,
  // Swagger's own puts a link inside a button, which screen readers cannot operate.
  plugins: [() => ({ components: { DeepLink: ({ text }) => text } })],
  requestInterceptor: (request) => {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = place.dataset.csrf;
    return request;
  },
});
