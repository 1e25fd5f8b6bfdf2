"""What starts the site: settings, root URLs, the WSGI application, the server and Celery."""
